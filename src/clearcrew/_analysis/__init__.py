"""Reading runs and crews. Nothing here prints, so the command line and the viewer share it."""
