<?xml version="1.0"?>
<!DOCTYPE suppressions PUBLIC "-//Checkstyle//DTD SuppressionFilter Configuration 1.2//EN"
  "https://checkstyle.org/dtds/suppressions_1_2.dtd">
<!-- Names that have to be JOML's and the game's. -->
<suppressions>
  <suppress files="Vector3fc?\.java" checks="MemberName|MethodName"/>
  <suppress files="Roster\.java" checks="PackageName"/>
</suppressions>
