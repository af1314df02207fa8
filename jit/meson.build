library_sources += files(
  'cache.c',
  'cache_key.c',
  'codegen.c',
  'disk_cache.c',
  'emit_arithmetic.c',
  'emit_control.c',
  'emit_functions.c',
  'emit_lines.c',
  'emit_masks.c',
  'emit_memory.c',
  'loader.c',
)
