# Writes OUTPUT, which tells Windows's linker what the version script SCRIPT tells others: which symbols of OBJECTS to show.
file(READ ${SCRIPT} script)
string(REGEX MATCH "global: ([a-z_]+)" pattern "${script}")
execute_process(COMMAND llvm-nm-19 --defined-only --extern-only --just-symbol-name ${OBJECTS} OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n${CMAKE_MATCH_1}[a-z0-9_]+" names "\n${symbols}")
file(WRITE ${OUTPUT} EXPORTS ${names} "\n")
