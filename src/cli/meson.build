npy_sources = files('field.c', 'npy.c', 'stored.c')
# The benchmark reads files with these too.
reader_sources = npy_sources + files('axes.c', 'calendar.c', 'dimensions.c', 'help.c', 'pairing.c')
reader_sources += files('request.c', 'sizes.c', 'slabs.c')
cli_sources = files('arguments.c', 'json.c', 'main.c', 'replace.c', 'results.c', 'verify.c')
if netcdf_dep.found()
  reader_sources += files('netcdf_length.c', 'netcdf_open.c', 'netcdf_read.c', 'netcdf_variable.c')
  cli_sources += files('netcdf_copy.c', 'netcdf_write.c')
else
  reader_sources += files('netcdf_absent.c')
endif
cli_sources += reader_sources

# Linked with the library's objects, so that it shares the arenas and messages of src/base and runs from any prefix.
# Beyond those it uses the public API alone, which the layering test checks.
if json_dep.found()
  scanjit_command = executable('scanjit', cli_sources, dependencies: [internal_dep, json_dep, netcdf_dep], install: true)
  meson.override_find_program('scanjit', scanjit_command)
endif
