stanpede_component(support ${FMT_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
