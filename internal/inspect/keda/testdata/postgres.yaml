metadata: {name: parameters}
spec:
  triggers:
    - type: postgresql
      metricType: Value
      metadata:
        {host: db.shop, port: "5433", userName: reader, passwordFromEnv: PASSWORD, dbName: shop, sslmode: disable,
         query: "SELECT count(*) FROM \"jobs\" WHERE state = 'new';", targetQueryValue: "2.2", activationTargetQueryValue: "5"}
---
metadata: {name: connection-strings}
spec:
  triggers:
    - {type: postgresql, metadata: {connection: "postgresql://reader:hunter2@db.shop:5433/shop?sslmode=disable", query: SELECT 1, targetQueryValue: "1"}}
    - {type: postgresql, metadata: {connection: "host=db.shop user=reader password='a hunter2' dbname = mail sslmode=require", query: SELECT 2, targetQueryValue: "1"}}
    - {type: postgresql, metadata: {connectionFromEnv: DATABASE_URL, query: SELECT 3, targetQueryValue: "1"}}
---
metadata: {name: lost}
spec:
  triggers:
    - {type: postgresql, metadata: {connection: "postgres://reader@db.shop/shop?password=hunter2&options=-csearch_path%3Dmail", query: SELECT 1, targetQueryValue: "1"}}
