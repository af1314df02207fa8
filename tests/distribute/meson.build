split_trials = declare_dependency(
  link_with: static_library(
    'split-trials',
    files('random.c', 'trial.c', 'write_grid.c'),
    random_oracle,
    random_writers,
    dependencies: support_dep,
  ),
  dependencies: support_dep,
)
split_scenarios = files('kernels.c')
test_sources += [split_scenarios, files('test_programs.c', 'test_plans.c')]
test_deps += split_trials

split_random = executable('scanjit-split-random', 'main.c', dependencies: split_trials)
test('split-random-interp', split_random, args: ['interp', '1', '120'], env: test_env, suite: 'groups', timeout: 300)
test('split-random-jit', split_random, args: ['jit', '1', '3'], env: test_env, suite: 'groups', timeout: 300)
