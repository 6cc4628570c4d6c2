"""A package, so that these tests run on one xdist worker and the deployment stops after the last."""
