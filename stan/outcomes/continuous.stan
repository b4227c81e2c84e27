// Normal rows, rotated to a few with the same sum of squares. `ones` is the intercept's column.
real continuous_block(data vector response, data vector size, real intercept, vector slopes,
                      data matrix x, data vector ones, real sigma) {
  return -0.5 * dot_self(response - intercept * ones - x * slopes) / square(sigma)
         - sum(size) * log(sigma);
}
