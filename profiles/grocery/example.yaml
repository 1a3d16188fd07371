# How the tests run this example; tests/support/examples.py explains the keys.
target: "{python} target.py --port 0 {fault}"
env: {E2E_API_BASE: "{url}", MODEL_PORT: "{free_port}"}
approve: [simulate]
faults:
  float-money: restock/money-is-exact
  double-booking: restock/booked-once
  card-never-ends: restock/every-card-ends
  no-order-limit: restock/order-within-limits
  risk-stays-open: restock/no-risk-stays-open
