from django.contrib import admin
from import_export.admin import ImportExportModelAdmin
from import_export.formats.base_formats import CSV, XLSX
from import_export.resources import ModelResource

from .models import Customer, Order


class OrderResource(ModelResource):
    class Meta:
        model = Order
        fields = (
            "id",
            "title",
            "status",
            "total",
            "owner__username",
            "customer__email",
            "customer__phone",
        )


@admin.register(Order)
class OrderAdmin(ImportExportModelAdmin):
    resource_classes = [OrderResource]
    export_formats = [CSV, XLSX]
    list_display = ["title", "owner", "customer", "status", "total"]
    list_filter = ["status"]
    search_fields = ["title"]
    actions = ["mark_shipped"]

    @admin.action(description="Mark as shipped", permissions=["change"])
    def mark_shipped(self, request, queryset):
        self.message_user(request, f"{queryset.update(status='shipped')} marked as shipped.")


@admin.register(Customer)
class CustomerAdmin(ImportExportModelAdmin):
    export_formats = [CSV, XLSX]
    list_display = ["name", "email", "phone"]
    search_fields = ["name", "email"]
