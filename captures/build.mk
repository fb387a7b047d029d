# The assembler reads the dissector's Lua into the binary, which the compiler's dependency files miss.
$(B)/captures/dissector/dissector.o: $(wildcard captures/dissector/*.lua)
