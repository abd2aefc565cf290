"""Where computation happens: devices, hosts and worker processes."""
