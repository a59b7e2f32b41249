# The page's parts become one string in the program.
foreach(part index.html style.css charts.js plots.js table.js sampler.js main.js)
  string(MAKE_C_IDENTIFIER ${part} variable)
  file(READ page/${part} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${part})
endforeach()
string(CONFIGURE "${index_html}" page @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT [[R"page(@page@)page"]] @ONLY)

stanpede_component(report stanpede_fitting)
target_include_directories(stanpede_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
