from django.db import models


class Order(models.Model):
    number = models.CharField(max_length=20, primary_key=True)
    is_cancelled = models.BooleanField(default=False)
