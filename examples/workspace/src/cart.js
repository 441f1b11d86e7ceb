// TODO: refuse a negative quantity.
export function subtotal(items) {
  return items.reduce((sum, { cents, quantity }) => sum + cents * quantity, 0);
}

// FIXME: a discount can leave a fraction of a cent.
export function total(items, discountPercent = 0) {
  return subtotal(items) * (1 - discountPercent / 100);
}
