from django.conf import settings
from django.db import models


class Customer(models.Model):
    name = models.CharField(max_length=100)
    email = models.EmailField()
    phone = models.CharField(max_length=30, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self):
        return self.name


class Order(models.Model):
    title = models.CharField(max_length=200)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    customer = models.ForeignKey(Customer, models.PROTECT, null=True, blank=True)
    status = models.CharField(max_length=10, choices=[("new", "New"), ("shipped", "Shipped")], default="new")
    total = models.DecimalField(max_digits=9, decimal_places=2, default=0)

    class Meta:
        ordering = ["id"]

    def __str__(self):
        return self.title
