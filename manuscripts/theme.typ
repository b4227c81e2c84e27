// Tables as journals set them: small type, and rules only above, below and under the headings.
#set table(inset: (x: 4pt, y: 3pt), stroke: (_, y) => if y == 1 { (top: 0.4pt) })
#show table: set text(size: 8.5pt, hyphenate: false)
#show table: set par(justify: false)
#show table.cell.where(y: 0): strong
#show table: it => block(stroke: (y: 0.7pt), it)

// A table may run over pages, but its caption stays with its first rows.
#show figure.where(kind: "quarto-float-tbl"): set block(breakable: true)
#show figure.caption: it => block(
  width: 100%,
  sticky: it.position == top,
  align(left, text(size: 9pt, it)),
)
