stanpede_component(support fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
