library_sources += files('call.c', 'launch.c', 'overlap.c', 'plan.c', 'transfer.c', 'workspace.c')
