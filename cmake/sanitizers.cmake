# -DSTANPEDE_SANITIZE=address,undefined (or thread) builds everything with those sanitizers, and stops at the first finding.
if(STANPEDE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")
  # LLVM's archives have no type information, and compiled models no signatures, for two of the checks to read.
  add_compile_options(-fsanitize=${STANPEDE_SANITIZE} -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${STANPEDE_SANITIZE})
endif()
