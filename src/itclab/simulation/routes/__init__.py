"""The ways from simulated trials to rows: any method, a batch, a function or a command."""
