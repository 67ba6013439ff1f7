"""What customers paid of their back-bills. A reversal has a negative amount."""

from metersift.tables.declaration import CUSTOMER_ID, Column, Declaration

PAYMENTS = Declaration(
    "payments",
    columns={
        "customer_id": CUSTOMER_ID,
        "paid_on": Column(
            "date",
            """payment date, date paid, paid date, receipt date, value date, fecha pago, fecha
            cobro, data pagamento, data recebimento, pagado el, pago em, date, fecha, data""",
        ),
        "amount": Column(
            "number",
            """amount paid, paid amount, payment amount, amount received, collected amount, importe
            pagado, importe cobrado, monto pagado, valor pagado, valor pago, valor recebido, paid,
            pagado, importe, monto, valor, montante, payment, pago, pagamento""",
            "money",
        ),
        "reference": Column(
            "text",
            """payment reference, receipt number, receipt no, receipt, transaction id, ref,
            referencia, numero recibo, recibo, comprobante, comprovante""",
        ),
    },
    required=(("customer_id",), ("paid_on",), ("amount",)),
    key=("customer_id", "paid_on", "amount", "reference"),
    id_column="customer_id",
    file_words=("payment", "pago", "pagamento", "cobro", "recaud", "arrecad", "recebimento"),
)
