"""What a design can tell about its coefficients, before and beside any fit."""
