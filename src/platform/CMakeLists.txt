stanpede_component(platform stanpede_support Threads::Threads ${CMAKE_DL_LIBS})
