"""One module for each experiment; ``run`` runs them all."""
