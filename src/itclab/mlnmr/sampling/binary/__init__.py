"""A proposal for fixed-effect binary models, several times as fast as the general one."""
