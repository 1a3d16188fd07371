from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from rest_framework.authtoken.views import obtain_auth_token
from rest_framework.routers import DefaultRouter

from shop import api

router = DefaultRouter()
router.register("orders", api.OrderViewSet, basename="order")
router.register("customers", api.CustomerViewSet)
router.register("users", api.UserViewSet)

urlpatterns = [
    path("", RedirectView.as_view(url="/admin/")),
    path("admin/", admin.site.urls),
    path("api/health/", api.health),
    path("api/token/", obtain_auth_token),
    path("api/me/", api.me),
    path("api/", include(router.urls)),
    path("api-auth/", include("rest_framework.urls")),
]
