terraform import kubernetes_service_v1.shop default/shop
