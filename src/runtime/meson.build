library_sources += files('call.c', 'interval.c', 'launch.c', 'overlap.c', 'plan.c', 'scalar.c', 'transfer.c', 'workspace.c')
