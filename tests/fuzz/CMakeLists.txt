# libFuzzer targets, which scripts/fuzz builds with Clang and runs.
function(add_fuzzer name source)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE mivox_static mivox_internal m)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_compile_definitions(fuzz_${name} PRIVATE FUZZED_FORMATS="${ARGN}")
endfunction()

add_fuzzer(dicom fuzz_images.c "DICOM")
add_fuzzer(pictures fuzz_images.c "TIFF JPEG PNG")
add_fuzzer(headers fuzz_images.c "NumPy NIfTI NRRD MetaImage Heidelberg .vol Heidelberg XML")
add_fuzzer(text fuzz_text.c)
add_fuzzer(track fuzz_track.c)
