terraform import kubernetes_service.shop default/shop
