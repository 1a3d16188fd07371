from django.contrib.auth.models import User
from django.http import HttpResponse
from rest_framework import permissions, serializers, viewsets
from rest_framework.decorators import action, api_view, permission_classes
from rest_framework.response import Response

from .admin import OrderResource
from .models import Customer, Order


class UserSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["id", "username", "email", "is_staff", "is_superuser"]


class CustomerSerializer(serializers.ModelSerializer):
    class Meta:
        model = Customer
        fields = ["id", "name", "email", "phone"]


class OrderSerializer(serializers.ModelSerializer):
    owner = serializers.ReadOnlyField(source="owner.username")
    customer = CustomerSerializer(read_only=True)

    class Meta:
        model = Order
        fields = ["id", "title", "status", "total", "owner", "customer"]


class ModelPermissions(permissions.DjangoModelPermissions):
    """Django's model permissions, with reading gated too."""

    perms_map = {
        **permissions.DjangoModelPermissions.perms_map,
        **{method: ["%(app_label)s.view_%(model_name)s"] for method in ("GET", "HEAD")},
    }


class OrderViewSet(viewsets.ModelViewSet):
    """Staff see every order, others their own. Writing needs the model permission."""

    serializer_class = OrderSerializer
    permission_classes = [ModelPermissions]
    search_fields = ["title"]

    def get_queryset(self):
        user = self.request.user
        return Order.objects.all() if user.is_staff else Order.objects.filter(owner=user.pk)

    def perform_create(self, serializer):
        serializer.save(owner=self.request.user)

    @action(detail=False)
    def export(self, request):
        rows = OrderResource().export(self.filter_queryset(self.get_queryset()))
        return HttpResponse(
            rows.csv,
            content_type="text/csv",
            headers={"Content-Disposition": 'attachment; filename="orders.csv"'},
        )


class CustomerViewSet(viewsets.ModelViewSet):
    queryset = Customer.objects.all()
    serializer_class = CustomerSerializer
    permission_classes = [ModelPermissions]
    search_fields = ["name", "email"]


class UserViewSet(viewsets.ReadOnlyModelViewSet):
    queryset = User.objects.order_by("id")
    serializer_class = UserSerializer
    permission_classes = [permissions.IsAdminUser]
    search_fields = ["username"]


@api_view()
def me(request):
    return Response(UserSerializer(request.user).data)


@api_view()
@permission_classes([permissions.AllowAny])
def health(request):
    return Response({"status": "ok"})
