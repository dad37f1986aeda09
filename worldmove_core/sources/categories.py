"""The paper's 34 categories of point of interest, in the order of its feature vector."""

POI_CATEGORIES = (
    *("finance", "public", "transport", "entertainment", "health", "service", "education", "government", "religion"),
    *("accommodation", "food", "cafe", "fast_food", "ice_cream", "pub", "restaurant", "shop_beauty", "shop_clothes"),
    *("boutique", "shop_transport", "retail", "commodity", "marketplace", "home_improvement", "sport"),
    *("public_transport", "kindergarten", "office", "recycling", "travel_agency", "tourism", "shop_livelihood"),
    *("residential", "dormitory"),
)
POI_COLUMNS = [f"poi_{category}" for category in POI_CATEGORIES]
