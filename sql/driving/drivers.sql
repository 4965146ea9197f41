select distinct
    span_driver.driver,
    hashtextextended(span_driver.driver, 0) as driver_hash
from style_span as span
cross join
    lateral (
        select distinct fix.driver
        from fix
        where
            fix.vehicle_id = span.vehicle_id
            and fix.time >= span.from_time
            and fix.time < span.to_time
            and fix.driver is not null
    ) as span_driver;
