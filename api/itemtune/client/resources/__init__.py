"""The parts of `Client`: a class for the methods of each kind of resource."""
