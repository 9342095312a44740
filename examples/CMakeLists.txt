set(examples dose_response dot_product impedance learn_a_sum make_houses make_ringdown parameter_sweep reflectance_image
    small_product tiled_product)
foreach(example IN LISTS examples)
  add_executable(${example} EXCLUDE_FROM_ALL ${example}.cpp)
  target_link_libraries(${example} PRIVATE kernfit::kernfit)
endforeach()
add_custom_target(kernfit_examples DEPENDS ${examples})
