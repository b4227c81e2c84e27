// A compressed sparse matrix times a vector. The embedded engine would make the matrix dense for
// Stan's own csr_matrix_times_vector, whose cost then grows with the square of the network.
vector sparse_product(data vector value, array[] int column, array[] int row_start, vector v) {
  vector[rows(value)] terms = value .* v[column];
  vector[size(row_start) - 1] product;
  for (r in 1:size(row_start) - 1) {
    product[r] = sum(terms[row_start[r]:row_start[r + 1] - 1]);
  }
  return product;
}
