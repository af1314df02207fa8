npy_sources = files('field.c', 'npy.c', 'stored.c')
cli_sources = npy_sources + files(
  'arguments.c',
  'help.c',
  'json.c',
  'main.c',
  'replace.c',
  'request.c',
  'results.c',
  'sizes.c',
)
if netcdf_dep.found()
  cli_sources += files('netcdf_length.c', 'netcdf_read.c', 'netcdf_variable.c', 'netcdf_write.c')
else
  cli_sources += files('netcdf_absent.c')
endif

# Linked with the library's objects, so that it shares the arenas and messages of src/base and runs from any prefix.
# Beyond those it uses the public API alone, which the layering test checks.
scanjit_command = executable('scanjit', cli_sources, dependencies: [internal_dep, json_dep, netcdf_dep], install: true)
meson.override_find_program('scanjit', scanjit_command)
