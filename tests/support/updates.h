/* Components of an EntityUpdates as JSON, for shadowed_update(). */
#pragma once

#define AT(x, y, z) "{'$type':'TransformUpdate','transform':{'position':{'x':" #x ",'y':" #y ",'z':" #z "}}}"
#define NAMED(text) "{'$type':'NameplateUpdate','text':'" text "'}"
#define MODEL(asset) "{'$type':'ModelUpdate','model':{'assetId':'" asset "','scale':2}}"
#define FLAGS(flags) "{'$type':'MovementStatesUpdate','movementStates':{" flags "}}"
#define STAT(index, operations)                                                                              \
	"{'$type':'EntityStatsUpdate','entityStatUpdates':[[" #index ",[" operations "]]]}"
