# Writes the remedies of docs/reasons.md to OUTPUT as the table of remedies.h, so that the manual and
# the reports cannot disagree. Usage: cmake -DINPUT=reasons.md -DOUTPUT=table.c -P remedies.cmake
cmake_minimum_required(VERSION 3.18)

file(READ ${INPUT} text)
string(REGEX REPLACE "([\\\"])" "\\\\\\1" text "\n${text}")
string(REGEX REPLACE "\\[([^]\n]*)\\]\\([^)\n]*\\)" "\\1" text "${text}")
string(REGEX REPLACE "\n[^\n]*\\| None[^|\n]*\\|" "" text "${text}")
string(REGEX REPLACE "\n\\| `([a-z0-9_]+)` \\|[^|\n]*\\| ([^|\n]*) \\|" "\n{\"\\1\", \"\\2.\"},"
       text "${text}")
string(REGEX REPLACE "\n+[^{\n][^\n]*|`" "" text "${text}")
file(WRITE ${OUTPUT} "#include \"tools/findings/remedies.h\"\n"
                     "const struct remedy remedies[] = {${text}\n{0}};\n")
