"""Customers' records. Any other column of the file becomes an attribute."""

from metersift.tables.declaration import CUSTOMER_ID, KNOWN_ON, Column, Declaration

CUSTOMERS = Declaration(
    "customers",
    columns={
        "customer_id": CUSTOMER_ID,
        "valid_from": Column("date", "effective from, vigente desde, valido desde, vigencia"),
        "is_active": Column("flag", "active, activo, activa, ativo, ativa"),
        "zone": Column(
            "text",
            "zona, region, regiao, district, distrito, sector, setor, barrio, bairro",
            is_code=True,
        ),
        "tariff": Column(
            "text", "tariff type, rate class, tarifa, tipo tarifa, categoria tarifaria"
        ),
        "property_type": Column(
            "text",
            """premise type, customer type, tipo propiedad, tipo inmueble, tipo imovel, tipo
            cliente, actividad, atividade, classe""",
        ),
        "transformer": Column(
            "text", "transformer id, transformador, trafo, dt code, dtr code", is_code=True
        ),
        "latitude": Column("number", "lat, latitud", "degrees"),
        "longitude": Column("number", "lon, lng, long, longitud", "degrees"),
        "name": Column(
            "text", "customer name, full name, nombre, nombre cliente, nome, nome cliente, titular"
        ),
        "address": Column(
            "text", "service address, street address, direccion, domicilio, endereco"
        ),
        "feeder": Column("text", "feeder id, alimentador, circuito", is_code=True),
        "known_on": KNOWN_ON,
    },
    required=(("customer_id",),),
    key=("customer_id", "valid_from"),
    id_column="customer_id",
    file_words=("customer", "client", "account"),
    keeps_attributes=True,
)
