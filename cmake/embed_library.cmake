# Writes OUTPUT, a C++ file that holds each of TEXTS under its path from ROOT.
set(entries "")
foreach(path ${TEXTS})
  file(READ ${path} text)
  file(RELATIVE_PATH name ${ROOT} ${path})
  string(APPEND entries "    {\"${name}\", R\"stan(${text})stan\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"library/embedded.hpp\"

namespace stanpede::library {

const EmbeddedFile kFiles[] = {
${entries}};
const int kFileCount = sizeof(kFiles) / sizeof(kFiles[0]);

}  // namespace stanpede::library
")
