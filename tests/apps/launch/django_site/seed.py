"""Create and fill the database, and append the API tokens to the file named in argv[1]."""

import os
import sys
from pathlib import Path

import django
from django.core.management import call_command

ACCOUNTS = [
    # name, staff, superuser, permissions
    ("boss", True, True, []),
    ("alice", True, False, ["view_order"]),
    ("bob", False, False, ["view_order", "add_order", "change_order", "delete_order"]),
]


def seed(env):
    from django.contrib.auth.models import Permission, User
    from rest_framework.authtoken.models import Token

    from shop.models import Customer, Order

    customers = [
        Customer.objects.create(name=name, email=f"{name.split()[0].lower()}@example.test", phone=f"+1-202-555-011{i}")
        for i, name in enumerate(["Carol Stone", "Dmitri Vale", "Erin Müller"], 1)
    ]
    users = []
    for name, staff, superuser, codenames in ACCOUNTS:
        user = User.objects.create_user(
            name,
            f"{name}@example.test",
            f"{name.title()}-pass-1",
            is_staff=staff,
            is_superuser=superuser,
        )
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        print(f"{name.upper()}_TOKEN={Token.objects.create(user=user).key}", file=env)
        users.append(user)
    for title, status, total in [("Private order", "new", 120), ("Old order", "shipped", 35)]:
        for user, customer in zip(users, customers, strict=False):
            Order.objects.create(
                title=f"{title} of {user}",
                owner=user,
                customer=customer,
                status=status,
                total=total,
            )


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()
    call_command("makemigrations", "shop", verbosity=0)
    call_command("migrate", verbosity=0)
    with Path(sys.argv[1]).open("a") as env_file:
        seed(env_file)
