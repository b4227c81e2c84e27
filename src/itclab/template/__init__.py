"""The studies that ``itclab new-study`` copies: Bucher's method against MAIC and STC."""
