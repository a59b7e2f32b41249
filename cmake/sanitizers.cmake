# -DSTANPEDE_SANITIZE=address,undefined (or thread) builds everything with those sanitizers, and stops at the first finding.
if(STANPEDE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")
  # LLVM's archives have no type information, and compiled models no signatures, for two of the checks to read.
  add_compile_options(-fsanitize=${STANPEDE_SANITIZE} -fno-sanitize=vptr,function -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${STANPEDE_SANITIZE})
  # PoCL's LLVM gives a thread a signal stack of its own, which AddressSanitizer would try to unmap when the thread ends.
  set(sanitized_environment STANPEDE_SANITIZED=1 ASAN_OPTIONS=use_sigaltstack=0
      LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_LIST_DIR}/foreign-leaks.txt)
  # `doctor` tries each driver in a forked child, where the driver starts threads.
  list(APPEND sanitized_environment TSAN_OPTIONS=die_after_fork=0:suppressions=${CMAKE_CURRENT_LIST_DIR}/foreign-locks.txt)
endif()
