# How the tests run this example; tests/support/examples.py explains the keys.
target: "{python} target.py --port 0 {fault}"
env: {E2E_API_BASE: "{url}", MODEL_PORT: "{free_port}"}
approve: [simulate]
faults:
  float-money: order/money-is-exact
  double-booking: order/booked-once
  card-never-ends: order/every-card-ends
  ships-before-approval: order/nothing-ships-before-approval
