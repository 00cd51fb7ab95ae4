"""Starting, watching and stopping processes, and spreading work over the cores."""
