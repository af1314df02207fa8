# scripts/fuzz builds the targets with libFuzzer. Any other build replays their seeds as tests; a finding, once it is
# fixed, joins the seeds in programs/ or strategies/.
here = meson.current_source_dir()
fuzz_seeds = {
  'program': [here / 'programs' / '*', here / '..' / 'cases' / '*' / '*.scan'],
  'strategy': [here / 'strategies' / '*'],
}
is_fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')

foreach name, seeds : fuzz_seeds
  target = 'fuzz_@0@.c'.format(name)
  if is_fuzzing
    executable('fuzz-' + name, target, dependencies: internal_dep, link_args: '-fsanitize=fuzzer')
  else
    replay = executable('replay-' + name, target, 'replay.c', dependencies: scanjit_dep)
    test('replay-' + name, replay, args: seeds, env: test_env, timeout: 300)
  endif
endforeach

if is_fuzzing and is_variable('npy_sources')
  executable('fuzz-npy', '../cli/fuzz_npy.c', npy_sources, dependencies: internal_dep, link_args: '-fsanitize=fuzzer')
endif
