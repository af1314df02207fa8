library_sources += files('across.c', 'collective.c', 'group.c', 'link.c', 'local.c', 'rounds.c', 'task.c', 'team.c')
