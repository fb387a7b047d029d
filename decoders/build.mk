# The assembler reads the layout tables into the binary, which the compiler's dependency files miss.
$(B)/decoders/schema/catalog.o: $(wildcard decoders/schemas/*.json)
