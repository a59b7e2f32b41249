stanpede_component(ir stanpede_support)
include(routines/routines.cmake)
