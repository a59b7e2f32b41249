stanpede_component(support ${FMT_LIBRARY})
