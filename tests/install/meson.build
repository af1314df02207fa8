# An outside project.
project('outside', 'cpp')
executable('cumulative', 'cumulative.cpp', dependencies: dependency('scanjit'))
